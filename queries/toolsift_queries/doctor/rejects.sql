-- One row per record that could not be read.
select
    path,
    nullif(line, 0) as line,
    cause
from rejects
order by path, line, cause
