//! Installing the operator, and running it in production.
