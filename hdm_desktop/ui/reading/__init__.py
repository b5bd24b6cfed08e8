"""The reading page: worklist, viewer and advice panel."""
