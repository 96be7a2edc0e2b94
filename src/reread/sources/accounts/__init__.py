"""What the Google and Microsoft sources share."""
