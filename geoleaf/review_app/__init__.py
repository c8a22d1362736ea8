"""The local app in which a user looks at a result, teaches its model, rates plots and leaves things out."""
