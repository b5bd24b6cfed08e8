"""The words of the product as small frozen types. Imports nothing else of ours."""
