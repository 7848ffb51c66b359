from webapp.library.core.processes import Workers
from webapp.library.engines import methods
from webapp.library.scanning import appearances, scanner
from webapp.library.sources import folders


class Inline(Workers):
    """Runs jobs in this process, where a test can watch them or make them fail."""

    def __init__(self, fail=lambda job: None):
        self.fail, self.jobs = fail, []

    def run(self, function, jobs, longest=0):
        for job in jobs:
            self.jobs.append(job)
            yield [(job, self.fail(job) or function(job))]

    def steps(self, library, *paths):
        for path in paths:
            folders.add(library, path)
        folders.queue_rescan()
        methods.get_ready(library)
        return scanner.run(library, self)

    def stretches(self):
        return [job.number for job in self.jobs if isinstance(job, appearances.StretchJob)]
