---@meta
-- The shapes that the server sends. docs/protocol.md describes them.

---@class diablo.Key
---@field root string
---@field issue string

---@class diablo.DiffKey: diablo.Key
---@field stage integer?
---@field sinceReview boolean?

---@class diablo.Comment
---@field id integer
---@field path string
---@field line integer
---@field text string
---@field sent boolean
---@field outdated boolean
---@field answer string?

---@class diablo.Criterion
---@field id string
---@field text string
---@field state 'open'|'measured'|'attested'|'accepted'|'missing'|'stale'
---@field evidence string?
---@field failedBefore boolean?
---@field pinned boolean?
---@field file string From the repository's root.
---@field line integer From 1.

---@class diablo.View: diablo.Key
---@field brief string
---@field headline string
---@field running boolean
---@field waiting 'plan'|'stage'|'prd'?
---@field stage integer?
---@field cost string
---@field criteria diablo.Criterion[]
---@field stages { title: string, passed: boolean }[]
---@field survivors { path: string, line: integer, original: string, replacement: string }[]
---@field comments diablo.Comment[]
---@field resolvedComments diablo.Comment[]
---@field marks { path: string, line: integer, text: string }[]
---@field paths { worktree: string }
---@field actions lsp.Command[]

---@class diablo.Summary: diablo.Key
---@field brief string
---@field path string?

---@class diablo.Event: diablo.Key
---@field text string
---@field tone 'plain'|'good'|'bad'|'attention'

---@class diablo.Live: diablo.Key
---@field label string
---@field activity string
---@field cost string

---@class diablo.Diff
---@field total integer
---@field files { path: string, renamedFrom: string?, before: string?, after: string? }[]
