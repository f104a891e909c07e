package schema

import (
	"fmt"
	"io"
	"slices"

	"github.com/catfs/catfs/catalog"
	pqfooter "github.com/catfs/catfs/internal/footer"
)

const sparkSchemaKey = "org.apache.spark.sql.parquet.row.metadata"

// footer is what a Parquet file says about its columns.
type footer struct {
	columns  []catalog.Column
	warnings []string
}

func readFooter(file *io.SectionReader) (footer, error) {
	encoded, err := pqfooter.Read(file)
	if err != nil {
		return footer{}, err
	}
	decoded, err := pqfooter.Decode(encoded)
	if err != nil {
		return footer{}, err
	}
	var stored parquetConverter
	f := footer{columns: stored.fields(decoded.Root)}
	f.warnings = stored.warnings
	if sparkSchema := decoded.Values.FindValue(sparkSchemaKey); sparkSchema != nil {
		f.preferSparkSchema(*sparkSchema)
	}
	return f, nil
}

// preferSparkSchema takes the schema that Spark wrote, which knows types that
// Parquet does not. Spark too falls back to Parquet's if it cannot parse its own.
func (f *footer) preferSparkSchema(text string) {
	columns, err := sparkColumns(text)
	if err != nil {
		f.warnings = append(f.warnings, fmt.Sprintf("Spark's schema in the footer is ignored: %v", err))
		return
	}
	f.warnings = nil
	if stored := columnNames(f.columns); !slices.Equal(stored, columnNames(columns)) {
		f.warnings = []string{"Spark's schema in the footer is stale, and other readers see the columns " +
			listNames(stored) + ": write the file again without the key " + sparkSchemaKey}
	}
	f.columns = columns
}
