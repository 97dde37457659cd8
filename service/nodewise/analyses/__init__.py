"""Table and options in, result out."""
