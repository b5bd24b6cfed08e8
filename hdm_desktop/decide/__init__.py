"""The statistics: arrays in, arrays out. No Qt, SQL or files."""
