"""One file per question: observations in, a result out."""
