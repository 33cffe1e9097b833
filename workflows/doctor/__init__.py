"""`audit doctor`: find out with a few calls what really works on a model, whatever its provider claims."""
