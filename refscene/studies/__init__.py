"""Studies: ask models and commands about exported packages (`evaluate`), and compare their answers (`table`)."""
