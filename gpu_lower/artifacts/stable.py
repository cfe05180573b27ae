PREFIX="stable."
def deserialize_if_stable(m): pass
