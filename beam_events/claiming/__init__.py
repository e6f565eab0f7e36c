"""Takes files out of the folder that they arrive in, and moves them to a backup once they are loaded."""
