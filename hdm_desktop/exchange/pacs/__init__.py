"""Query, retrieve and store, over DICOMweb or DIMSE."""
