"""One module per page, each with a `show(view)`. Pages lay out what the API answers and hold no analysis."""
