"""The graphical vector autoregression (Wild and others 2010; Epskamp, Waldorp, Mõttus and Borsboom 2018).

This package builds three tables for the engine: each row beside the rows before it, the residuals of that fit, and the
subjects' means.
"""
