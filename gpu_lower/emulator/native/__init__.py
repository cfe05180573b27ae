"""A subset of Python that is compiled to native code, so that the machine needs no C compiler."""
