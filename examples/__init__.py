"""Studies that use svdcnn, to run from a clone. They are not installed with it."""
