//! Wait states: the check, and the padding of our own code.
