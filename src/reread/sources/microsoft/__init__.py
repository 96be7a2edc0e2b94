"""Outlook mail and Excel workbooks, through Microsoft Graph."""
