"""What a prune does with each model, and which columns it has to read for digests.

A model or a column that is missing here fails a test. Before you list it, see whether
runs/retention/records.py must delete its rows, and whether content.py must read it.
"""

FATES = {
    "never touched": """
        projects.User projects.Project projects.Membership projects.Token projects.LoginLink
        projects.Secret auditlog.Entry snapshots.SizeLimits runs.Allotment runs.Agenda
        runs.TracedInputs runs.GateWatch runs.KeyNews runs.Provider runs.ModelTerms runs.Receipt
        runs.Revocation runs.Saving runs.Worker runs.Notice runs.Submission accounts.Invitation
        accounts.Failure convergence.Dismissal iterations.Baseline webhooks.Webhook forge.Forge
        forge.CommitStatus reviews.Draft hosts.Installation
    """,
    "kept, without its Run": "runs.Call",
    "a prune's own": "retention.Retention runs.Tombstone runs.Topic snapshots.Reservation",
    "by age": """
        runs.Run runs.Lane runs.Log runs.Evidence convergence.Convergence iterations.Iteration
        webhooks.Delivery mail.Letter snapshots.Snapshot
    """,
    "with its owner": """
        runs.Request runs.Execution runs.TranscriptEvent runs.Sighting runs.Claim forge.Candidate
        convergence.Answer convergence.Question convergence.Ruling iterations.Cell iterations.Batch
        iterations.Answer iterations.Share
    """,
    "when nothing names it": "runs.Cover snapshots.Folder snapshots.Blob",
}

# Of all that refers to a row which a prune may delete.
REFERENCES = {
    "keeps it": """
        runs.Receipt: run request execution; runs.Submission: request; reviews.Draft: request
        runs.Run: snapshot lane repeats; runs.Request: execution; forge.CommitStatus: run
        iterations.Iteration: snapshot resumes; iterations.Baseline: iteration
    """,
    "goes with it, unless it keeps it": """
        runs.Request: run; runs.Execution: origin; runs.Log: execution; runs.Claim: execution
        runs.TranscriptEvent: execution; runs.Evidence: execution; runs.Sighting: run
        convergence.Convergence: execution; convergence.Answer: convergence
        convergence.Question: convergence; convergence.Ruling: convergence; forge.Candidate: run
        iterations.Cell: iteration; iterations.Batch: iteration; iterations.Share: iteration
        mail.Letter: run
    """,
    "outlives it": "runs.Call: run execution; runs.Saving: run; iterations.Answer: iteration",
}

# Of every column that is wide enough for a digest.
COLUMNS = {
    "read by a prune": """
        snapshots.Blob: digest location pieces; snapshots.Folder: digest encoded
        snapshots.Snapshot: digest; snapshots.Reservation: folders blobs covers
        runs.Cover: digest inputs; runs.Request: covers; runs.Receipt: covers; runs.Evidence: digest
        runs.Submission: comments; reviews.Draft: comments viewed; convergence.Convergence: items
        iterations.Iteration: manifest; iterations.Cell: transcript
    """,
    "names only what its Snapshot or its Covers hold": "runs.Request: job",
    "has digests to compare or to show, never to look up": """
        runs.TracedInputs: content; runs.TranscriptEvent: body; runs.Notice: details
        convergence.Answer: files_read transcript; convergence.Ruling: files_read
        iterations.Answer: body transcript; iterations.Cell: row; iterations.Iteration: overview
        webhooks.Delivery: body; auditlog.Entry: details
    """,
    "names no content": """
        projects.User: password username first_name last_name email; projects.Project: name
        projects.Token: digest; projects.LoginLink: digest; projects.Secret: name encrypted
        auditlog.Entry: subject; snapshots.Blob: content; runs.Allotment: name shares
        runs.Lane: name; runs.Agenda: digest evals gates unreviewed homes
        runs.Run: request_key options retried error reused; runs.TracedInputs: digest
        runs.Request: title criteria eval key work reason mutex runs_on provider allowance
        runs.Topic: name; runs.Execution: work message fields comment; runs.Log: text
        runs.Call: provider model; runs.Evidence: path; runs.KeyNews: keys runs
        runs.Provider: name base_url key_env encrypted_key; runs.ModelTerms: provider model
        runs.Receipt: title criteria key eval fields comment; runs.Revocation: reason
        runs.Worker: host labels; runs.Submission: work fields comment
        accounts.Invitation: note digest; accounts.Failure: account
        convergence.Convergence: settings eval folder not_examined error state fixed
        convergence.Answer: model said error; convergence.Question: model asked
        convergence.Ruling: finding reason; convergence.Dismissal: finding reason eval originals
        iterations.Iteration: title description error exhausted_reason closed_for headline
        iterations.Iteration: variant_ids scenario_ids fixtures; iterations.Batch: fixtures
        iterations.Cell: scenario_id variant_id reason findings; iterations.Answer: key
        iterations.Share: digest; webhooks.Delivery: occasion attempts
        webhooks.Webhook: url events stopped_because encrypted_secret encrypted_old_secret
        forge.Forge: repository api_url encrypted context; forge.Candidate: objection
        forge.CommitStatus: commit description error; retention.Retention: summary
        reviews.Draft: family values; mail.Letter: text error
        hosts.Installation: key_check mark public_url
    """,
}
