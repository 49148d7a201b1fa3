# A pumping station. Any program that reads its input and prints its results can replace it.
{
    speed = $1; pumps = $2; demand = $3
    print "energy =", pumps * (2 + 20 * speed ^ 3)
    print "reserve =", pumps * 80 * speed - demand
    print "pressure =", 7 * speed ^ 2 - 0.0004 * (demand / pumps) ^ 2
}
