"""Compilers that are missing, too old, or newer than the code."""


def test_cxx_names_a_compiler_that_was_uninstalled(story):
    story.pytorch()
    story.set(CXX="g++-99")
    story.tell("Could not find compiler set in environment", "cxx-is-missing", "check")


def test_a_header_that_newer_compilers_no_longer_pull_in(story):
    story.pytorch()
    story.late("#include <cstddef>\nuint8_t rank() { return 0; }\n")
    story.tell("uint8_t. does not name a type", "standard-header-not-included")
