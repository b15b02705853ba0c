"""The paper's twelve claims, each a function of the records."""
