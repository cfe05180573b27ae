"""Values, ops, regions and types, with their parser, printer and verifier. It knows no dialect."""
