"""The emulated GPU against PoCL."""
