package config

// A meaning is what reflection cannot tell of a setting. It goes into the JSON Schema and docs/config.md.
type meaning struct {
	text string
	// implied is the value that an absent setting acts as, where setDefaults gives none.
	implied string
	// otherwise says the same in words, where it is no one value.
	otherwise string
}

// anyColumn stands for a column's name in the name of a setting.
const anyColumn = "NAME"

// meanings names a table's settings without `tables`.
var meanings = map[string]meaning{
	"kafka":                    {text: "How to reach Kafka and its schema registry."},
	"kafka.brokers":            {text: "Addresses, as `host:port`."},
	"kafka.group":              {text: "Offsets are mirrored to the group `GROUP.TABLE`, for lag tools."},
	"kafka.tls":                {text: "`true` trusts the system's roots. Any setting within turns TLS on too.", implied: "false"},
	"kafka.tls.ca_file":        {text: "PEM certificates to trust.", otherwise: "The system's roots"},
	"kafka.tls.cert_file":      {text: "The client's PEM certificate, for mutual TLS."},
	"kafka.tls.key_file":       {text: "The PEM key of `cert_file`."},
	"kafka.tls.server_name":    {text: "The name to expect in the brokers' certificates.", otherwise: "The host name"},
	"kafka.sasl":               {text: "How to log in to the brokers."},
	"kafka.sasl.mechanism":     {text: "How to log in."},
	"kafka.sasl.username":      {text: "The user, or the OAuth client's ID."},
	"kafka.sasl.password":      {text: "The password, the OAuth client's secret, or a fixed token."},
	"kafka.sasl.password_file": {text: "A file that holds `password`. It may be rotated."},
	"kafka.sasl.token_url":     {text: "Where an OAuth client gets its tokens."},
	"kafka.sasl.scopes":        {text: "The OAuth scopes to ask for."},

	"kafka.schema_registry":                 {text: "A registry with Confluent's API, for Avro, Protobuf and JSON Schema."},
	"kafka.schema_registry.url":             {text: "The registry's address, with the path of its API if it has one."},
	"kafka.schema_registry.username":        {text: "The user, for basic authentication."},
	"kafka.schema_registry.password":        {text: "That user's password."},
	"kafka.schema_registry.password_file":   {text: "A file that holds `password`. It may be rotated."},
	"kafka.schema_registry.token_file":      {text: "A file that holds a bearer token, in place of a user. It may be rotated."},
	"kafka.schema_registry.tls":             {text: "Certificates for an `https` URL, which needs none of these to use TLS."},
	"kafka.schema_registry.tls.ca_file":     {text: "PEM certificates to trust.", otherwise: "The system's roots"},
	"kafka.schema_registry.tls.cert_file":   {text: "The client's PEM certificate, for mutual TLS."},
	"kafka.schema_registry.tls.key_file":    {text: "The PEM key of `cert_file`."},
	"kafka.schema_registry.tls.server_name": {text: "The name to expect in the registry's certificate.", otherwise: "The host name"},

	"state_dir":          {text: "Holds the index, about 45 bytes for each key. It is safe to delete.", otherwise: "`ingestd` in the user's cache folder"},
	"memory":             {text: "The budget of the whole process, at least `128MiB`.", otherwise: "85% of the cgroup's limit, or else `512MiB`"},
	"http":               {text: "The HTTP server."},
	"http.listen":        {text: "`host:port`, or `off`.", implied: DefaultListen},
	"http.tls":           {text: "Makes the server speak only HTTPS."},
	"http.tls.cert_file": {text: "The server's PEM certificate. It may be rotated."},
	"http.tls.key_file":  {text: "The PEM key of `cert_file`."},
	"http.token_file":    {text: "A file that holds the token which clients must give. It may be rotated."},
	"tables":             {text: "The tables to keep up to date."},

	"name":          {text: "Up to 128 letters, digits, `_`, `.` and `-`.", otherwise: "Required in a file, and otherwise the folder's name"},
	"path":          {text: "A folder or a URL: new, empty, or this table's.", otherwise: "Required"},
	"topics":        {text: "The topics to consume. Tables may share one."},
	"topic_pattern": {text: "In place of `topics`: a regular expression for whole names."},
	"from_table":    {text: "In place of `topics`: the name, folder or URL of a table whose changes feed this one."},
	"start":         {text: "Where a new table starts: `earliest`, `latest`, or an RFC 3339 time.", implied: "earliest"},
	"on_data_loss":  {text: "What to do when Kafka no longer has the next records.", implied: "halt"},
	"key":           {text: "The fields that identify a row, or `auto` to append every record.", otherwise: "Required for a new table with topics"},
	"order_by":      {text: "The field whose greatest value wins.", otherwise: "The later message wins"},
	"partition_by":  {text: "Fields, or `year`, `month`, `day` or `hour` of one, as in `day(ts)`."},

	"input":            {text: "The format of the messages.", implied: "json"},
	"schema":           {text: "An `.avsc` or `.proto` file: the schema of payloads with no registry, or else the table's columns."},
	"message":          {text: "Which message of the `.proto` file the payloads are.", otherwise: "The first"},
	"framing":          {text: "Whether payloads start with a schema's ID.", otherwise: "`registry` if there is one"},
	"csv":              {text: "How lines of CSV are written."},
	"csv.delimiter":    {text: "One ASCII character, or `tab`.", otherwise: "Detected"},
	"csv.decimal":      {text: "The decimal mark.", otherwise: "Detected"},
	"csv.header":       {text: "The cells' names, or `true` if each message starts with them.", otherwise: "Detected"},
	"csv.null_values":  {text: "Cells that stand for null.", otherwise: "Markers such as `NA`, in a column of numbers"},
	"csv.all_text":     {text: "Infers no numbers, booleans or times.", implied: "false"},
	"csv.encoding":     {text: "A file's encoding, such as `windows-1250`. A byte-order mark outranks it.", otherwise: "UTF-8, UTF-16 or Windows-1252"},
	"csv.date_order":   {text: "How a file orders day, month and year in a date such as 01/02/03.", otherwise: "Detected"},
	"csv.title_lines":  {text: "How many lines of a file are above its header.", otherwise: "Detected"},
	"csv.footer_lines": {text: "How many lines below a file's rows are left out, not counting empty ones.", otherwise: "Detected"},

	"unwrap":                {text: "Fields that hold the real message. Each that is present is entered in turn."},
	"explode":               {text: "An array with one element for each row, or `.` if the message is one."},
	"where":                 {text: "An expression. Rows for which it is false are filtered."},
	"delete_when":           {text: "An expression. Rows for which it is true are deletes."},
	"columns":               {text: "Columns by name, each with its settings or just its type.", otherwise: "Inferred"},
	"columns.NAME.from":     {text: "The field to take, or a list of which the first that is not null counts.", otherwise: "The field of that name"},
	"columns.NAME.expr":     {text: "An expression that gives the value."},
	"columns.NAME.type":     {text: "Such as `long`, `double`, `string`, `timestamp`, `decimal(10,2)` or `array<float>`.", otherwise: "Inferred"},
	"columns.NAME.unit":     {text: "What a timestamp's numbers count: `s`, `ms`, `us`, `ns`, or a power of ten such as `10ms`.", otherwise: "Told by their size"},
	"columns.NAME.format":   {text: "A strftime pattern for a timestamp or a date, or `amqp`, or `base64`.", otherwise: "ISO 8601"},
	"columns.NAME.timezone": {text: "The zone of a time sent without one, as `Europe/Paris` or `+01:00`.", implied: "UTC"},
	"columns.NAME.check":    {text: "An expression that must hold wherever the column is not null."},
	"columns.NAME.required": {text: "Rejects a row in which the column is null.", implied: "false"},
	"columns.NAME.default":  {text: "A number, text or boolean for a value that is absent or null."},
	"other_fields":          {text: "What becomes of a field with no column.", implied: "add"},
	"max_columns":           {text: "A message that would add more is rejected. Nested columns count too."},
	"max_future":            {text: "A time in `order_by` this far past the Kafka timestamp is rejected."},
	"merge":                 {text: "Whether an absent field clears its stored value, or keeps it.", implied: "replace"},
	"null_value":            {text: "What a Kafka tombstone means.", otherwise: "`ignore`, or `delete` for Debezium"},
	"on_bad_record":         {text: "Whether to store a bad message and go on, or to commit everything before it and stop.", implied: "reject"},

	"commit":                   {text: "When to commit."},
	"commit.interval":          {text: "The time between commits, down to `100ms`. An idle topic causes none."},
	"commit.records":           {text: "A batch that reaches this cap, or its share of memory, is committed at once."},
	"watermark":                {text: "How the table's event time advances."},
	"watermark.idle":           {text: "How long a silent Kafka partition that is caught up holds the watermark back."},
	"compaction":               {text: "When logs are merged into base files."},
	"compaction.max_staleness": {text: "How far readers of base files may fall behind."},
	"retention":                {text: "How long the table keeps what."},
	"retention.history":        {text: "How far back pulls, `--as-of` and `restore` reach."},
	"retention.consumers":      {text: "How long a named consumer that has fallen behind extends that."},
	"retention.tombstones":     {text: "How long after a delete a late record is still kept out."},
	"retention.timeline":       {text: "How long instants stay active, and superseded files in place, for other engines."},
	"retention.rows":           {text: "How long after its end a partition of time stays."},
	"retention.rejects":        {text: "How long after it was last stored a reject stays."},
	"index":                    {text: "The index of keys."},
	"index.cache_keys":         {text: "The most keys to keep in memory, at about 47 bytes each.", otherwise: "What `memory` allows"},
}
