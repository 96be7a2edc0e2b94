"""The `workbook` source, and the tables that Google Sheets and Excel share with it."""

from reread.sources.workbook.source import Workbook, WorkbookOptions

__all__ = ["Workbook", "WorkbookOptions"]
