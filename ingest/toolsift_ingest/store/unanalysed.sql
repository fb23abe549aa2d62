-- One row per trace of each bundle whose records have changed since its rows were derived.
create table unanalysed (
    trace_key bigint not null,
    bundle bigint not null,
    ticket bigint not null  -- of the commit that last changed the bundle: an analysis of an earlier state is dropped
);
