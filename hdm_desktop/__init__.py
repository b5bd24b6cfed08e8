"""HDM Desktop: read medical images with a local model beside you."""

__version__ = "0.2.0"
