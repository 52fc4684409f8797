#!/usr/bin/env python
from apps.site.manage import main

if __name__ == "__main__":
    main()
