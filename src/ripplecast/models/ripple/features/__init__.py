"""What ripple reads from a post at a cut-off."""
