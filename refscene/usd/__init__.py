"""Writing scenes as USD, and reading the saved files back."""
