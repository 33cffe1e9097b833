"""The standard library: answer words, layouts and other parts that specs `use`."""
