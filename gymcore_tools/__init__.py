"""The command line, the gallery, notebook display, the conformance suite and other tools."""
