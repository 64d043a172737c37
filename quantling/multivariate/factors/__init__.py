"""Factor analysis and rotated components: a few dimensions behind many correlations."""
