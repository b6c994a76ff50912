#include <Python.h>
#include <c10.h>

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "linked", nullptr, -1, nullptr};

PyMODINIT_FUNC INIT() { return c10::CALL(1) ? PyModule_Create(&definition) : nullptr; }
