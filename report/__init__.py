"""Tables, charts and the HTML page. Users' text goes in as it is, and each form escapes it."""
