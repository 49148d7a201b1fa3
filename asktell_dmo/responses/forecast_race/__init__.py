"""The default response: select among predictors by evaluating them."""
