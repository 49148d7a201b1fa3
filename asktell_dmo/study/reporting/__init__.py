"""Tables, figures and files that present a comparison."""
