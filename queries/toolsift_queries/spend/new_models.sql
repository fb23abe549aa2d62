-- One row per model and provider of the batch that has not been looked up yet.
(
    select
        model,
        provider
    from batch_requests
    union
    select
        model,
        null as provider
    from batch_calls
)
except
select
    model,
    provider
from models;
