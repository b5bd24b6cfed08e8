"""Synthetic chest radiographs with planted findings, for the demo and the tests."""
