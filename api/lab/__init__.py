"""The lab's functions, a module for each tool, so that none waits for the imports of another."""
