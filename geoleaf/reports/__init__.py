"""The HTML reports and the workbook."""
