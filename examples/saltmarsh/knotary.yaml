# Saltmarsh Marine Supply is a made-up firm, and so is everyone in its files.
name: saltmarsh

sources:
  customers: data/customers.csv
  webshop: data/webshop.csv          # a second system, with keys of its own for the same customers
  sites: data/sites.csv
  staff: data/staff.csv
  suppliers: data/suppliers.csv
  categories: data/categories.csv
  products: data/products.csv        # saved by a German Excel: semicolons, decimal commas, a title
  orders: data/orders-*.csv          # one export a month
  lines: data/order-lines.csv
  yards: data/yards.csv
  mail: mail/*
  contracts: contracts/*             # PDF, DOCX and HTML would do as well

entities:
  Customer:
    imports: [{from: webshop}, {from: customers}]
    key: id
    name: name
    aliases: [short_name]
    types: {since: date}
    same: [{by: domain, match: caseless}]
  Site: {from: sites, key: id, name: name, types: {lat: float, lon: float}, location: {lat: lat, lon: lon}}
  Yard: {from: yards, key: id, name: name, types: {lat: float, lon: float}, location: {lat: lat, lon: lon}}
  Employee: {from: staff, key: id, name: [first_name, last_name]}
  Supplier: {from: suppliers, key: id, name: name}
  Category: {from: categories, key: id, name: name, taxonomy: {parent: parent, keywords: keywords}}
  Product: {from: products, key: sku, name: name, aliases: [model], types: {price: "decimal(8,2)"}}
  Sale: {from: orders, key: number, types: {day: date}}
  Line: {from: lines, key: [number, sku], types: {quantity: integer}}

relationships:
  PLACED: {from: Customer, to: Sale.customer}
  DELIVERED_TO: {from: Sale.site, to: Site}
  OPERATES: {from: Customer, to: Site.customer}
  LOOKS_AFTER: {from: Employee, to: Customer.account_manager}
  REPORTS_TO: {from: Employee.manager, to: Employee}
  SUPPLIES: {from: Supplier, to: Product.supplier}
  IN_CATEGORY: {from: {entity: Product, by: categories, separator: "|"}, to: Category}
  NEAREST_YARD: {from: Site, to: Yard, nearest: 1}
  INCLUDES:
    through: Line
    from: {entity: Sale, via: number}
    to: {entity: Product, via: sku}
  # These two tie what was found in the mail to the tables.
  CUSTOMER_DOMAIN: {label: USES, from: Customer.domain, to: Organisation.domain}
  SUPPLIER_DOMAIN: {label: USES, from: Supplier.domain, to: Organisation.domain}

extraction:
  documents: [mail, contracts]
  dictionaries: [Customer, Supplier, Product, Site, Yard]
  identify:                          # these are already in our tables
    Person.email: Employee.email
    Organisation.name: Supplier.name
  ignore: [noreply@saltmarsh.example]
  rules:
    - {name: order-number, pattern: '(?i)order\s#?(?P<number>\d{5})', links: Sale}
    - {name: serial-number, pattern: 'HP-\d{6}', makes: Asset, kind: serial}
