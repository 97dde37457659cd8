"""Background runs of the analyses, which outlive the process that accepted them."""
