"""The coupled solver: head and body regressors that adapt to one camera (docs/method.md)."""
