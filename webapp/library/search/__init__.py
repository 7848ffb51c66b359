"""Finding photos by person, date, folder and number of faces."""

from webapp.library.search.meaning import Search, condition, matching_files, understand
from webapp.library.search.names import completions, term_for
from webapp.library.search.terms import QueryError, term_for_folder
