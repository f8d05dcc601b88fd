//! Renders a review. Only this stage knows a format.
