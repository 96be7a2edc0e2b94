"""A folder on an IMAP server, through IMAPClient."""
