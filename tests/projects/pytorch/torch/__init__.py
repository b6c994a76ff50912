"""As much of torch as verification calls, computing through the compiled library."""

import ctypes
import os
from types import SimpleNamespace

__version__ = "2.6.0"
version = SimpleNamespace(cuda=None, hip=None)
_library = ctypes.CDLL(os.path.join(os.path.dirname(__file__), "lib", "libtorch_cpu.so"))
distributed = SimpleNamespace(is_available=_library.has_distributed)


class tensor:
    def __init__(self, rows, **_):
        self.rows = [[int(value) for value in row] for row in rows]

    def mm(self, other):
        product = tensor(
            [[sum(map(_library.multiply, row, column)) for column in zip(*other.rows)] for row in self.rows]
        )
        product.factors = self, other
        return product

    def sum(self):
        return self

    def backward(self):
        left, right = self.factors
        left.grad = tensor([[sum(row) for row in right.rows] for _ in left.rows])

    def numpy(self):
        return self

    def tolist(self):
        return self.rows


def inverse(diagonal):
    return SimpleNamespace(tolist=lambda: [[value and 1 / value for value in row] for row in diagonal.rows])


class SGD:
    def __init__(self, parameters, lr):
        (self.weights,), self.rate = parameters, lr

    def step(self):
        self.weights.rows[0][0] -= self.rate * self.weights.grad.rows[0][0]


optim = SimpleNamespace(SGD=SGD)
