package learn

import (
	"github.com/rltrain/rltrain/engine/config"
	"github.com/rltrain/rltrain/regulate"
)

// VariableBytes allows for one number of a regulator, with its name and its copies.
const VariableBytes = 160

// NewRegulators builds one seed's regulators, and lists their variables as KIND/NAME.
func NewRegulators(tables []config.Regulator) (regulators []regulate.Regulator, variables []regulate.Variable, err error) {
	for _, table := range tables {
		regulator, err := regulate.New(table.Kind, table.Settings)
		if err != nil {
			return nil, nil, err
		}
		regulators = append(regulators, regulator)
		for _, variable := range regulator.Variables() {
			variable.Name = table.Kind + "/" + variable.Name
			variables = append(variables, variable)
		}
	}
	return regulators, variables, nil
}

// Logged picks the variables that belong in the metrics.
func Logged(variables []regulate.Variable) (logged []regulate.Variable) {
	for _, variable := range variables {
		if variable.Logged {
			logged = append(logged, variable)
		}
	}
	return logged
}

// AppendValues adds what the variables hold now.
func AppendValues(values []Value, variables []regulate.Variable) []Value {
	for _, variable := range variables {
		values = append(values, Value{variable.Name, *variable.Value})
	}
	return values
}
